"""What has to be found out about a scan before a method can run on it."""
