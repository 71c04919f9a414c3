"""The dialect of the Norconex Importer's configs."""
