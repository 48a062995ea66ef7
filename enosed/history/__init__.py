"""Every sensor's past readings and events."""
