"""The fem-flow command. A command imports the library only when it runs, so that --help is instant."""
