"""Files and folders: one line reader, zip members, staging, the lock, versioned JSON."""
