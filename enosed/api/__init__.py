"""What `import enosed` offers, and the command line calls. It takes paths or loaded objects, and checks arguments."""
