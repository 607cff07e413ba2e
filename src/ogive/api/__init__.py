"""The verbs that users call, a module each, and the objects that they return."""
