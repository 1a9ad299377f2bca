load_surfaces:
  surfaces:
    top: surfaces/top.txt
    middle: surfaces/middle.txt
    base: surfaces/base.txt
convert:
  unit: m  # change it to ft, and only `convert` runs again
