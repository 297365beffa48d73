"""A saved model in the forms that other programs read, one file each."""
