"""The command line: flags, progress and messages. Heavy imports happen inside each command."""
