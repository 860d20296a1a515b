"""The running door.

`controller` joins the policy to the hardware, and `watcher` judges faces. `service` runs them in
two processes that never wait for each other, and `simulation` runs the same two on a simulated
clock. Other programs reach a running door through `client`.
"""
