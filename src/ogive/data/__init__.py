"""From a user's file, table or array to `Responses`."""
