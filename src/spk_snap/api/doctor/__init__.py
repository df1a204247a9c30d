"""`doctor`: one small check for each kind of finding."""
