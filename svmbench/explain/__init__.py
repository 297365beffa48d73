"""What `svmbench solve` prints and plots about one solved problem."""
