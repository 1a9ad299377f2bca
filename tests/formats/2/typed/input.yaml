count:
  pages: {a: a.txt, b: b.txt}
shift:
  numbers: [10, 20]
fixed:
  pages: {c: b.txt}
