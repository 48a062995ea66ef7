"""What the daemon publishes and takes over MQTT: its topics, Home Assistant's discovery, and commands."""
