"""The Python interface. `import whybt` offers its names."""
