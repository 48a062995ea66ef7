"""The MQTT transport: a connection that is kept up, and readings from other nodes."""
