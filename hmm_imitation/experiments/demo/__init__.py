"""The `demo` command's end-to-end run and its report."""
