"""The dialect of Lucille's HOCON configs."""
