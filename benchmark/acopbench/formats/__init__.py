"""File format readers. `registry` lists them, `content` defines their input, and `parsed` their output."""
