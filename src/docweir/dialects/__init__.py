"""Foreign config formats, each translated into the native one."""
