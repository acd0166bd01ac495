"""How each kind of project is installed, warmed and rebuilt."""
