"""The 3D viewer and editor, in the browser."""
