scale:
  items: {a: 1, b: 2}
