"""The messages and sockets between the door process, the recognition process and clients."""
