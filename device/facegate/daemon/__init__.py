"""The running door: two processes that never wait for each other.

`door` joins the policy to the hardware, and `recognition` compares faces. `ipc` holds their
messages, and other programs reach them through `client`.
"""
