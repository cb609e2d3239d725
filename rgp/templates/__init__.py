"""The search for the unknown functions of a typed formula."""
