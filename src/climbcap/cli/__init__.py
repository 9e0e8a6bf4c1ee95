"""The command line: flags, progress and messages.

A command's signature and docstring are its flags and help. Heavy imports happen inside it.
"""
