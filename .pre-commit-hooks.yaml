- id: leaklint
  name: leaklint
  description: Find database connection leaks
  entry: leaklint --force-exclude
  language: python
  types_or: [python, javascript, jsx, ts, tsx]
  # One process reads each imported module once, and starts its own workers when that pays.
  require_serial: true
