"""The built-in family of data re-uploading circuits."""
