"""Running users' scripts in Python, JavaScript and Groovy.

For the last two the caller gives a harness in that language: a function of a state and of
`evaluate`, which runs the script with a map of variables and returns its value. What the harness
returns comes back. Both ways, all is JSON values.
"""
