"""Training the network, and adapting it to unlabelled takes."""
