"""For those who write a policy: a file to start from, and the contract that it must keep."""
