"""The presentation of region CER."""
