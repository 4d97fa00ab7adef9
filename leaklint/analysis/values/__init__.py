"""What a value is: through imports, annotations, attributes, returns and arguments."""
