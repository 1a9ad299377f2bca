read:
  pages: {a: a.txt, b: b.txt}
join:
  end: and
