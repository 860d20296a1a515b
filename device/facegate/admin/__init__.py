"""The operations that the commands, the console and the API all call."""
