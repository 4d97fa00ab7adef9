"""What drivers, frameworks and network libraries do, as one TOML file each."""
