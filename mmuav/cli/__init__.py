"""The `mmuav` command: a module a subcommand, each importing its work only when run."""
