- id: leaklint
  name: leaklint
  description: Find database connection leaks
  entry: leaklint --force-exclude
  language: python
  types_or: [python, javascript, jsx, ts, tsx]
  # One process reads each imported module once, and starts its own workers when that pays.
  require_serial: true
- id: leaklint-fix
  name: leaklint --fix
  description: Repair database connection leaks where that is safe, and report the rest
  entry: leaklint --force-exclude --fix
  language: python
  types_or: [python, javascript, jsx, ts, tsx]
  require_serial: true
