"""Writes `data/`: a small genome, and two lanes of paired reads for each sample, with known variants."""

import random
from pathlib import Path

DATA = Path(__file__).parent / "data"
LENGTH, FRAGMENT, READ = 3000, 300, 100
# Each sample's patient, tissue and depth. The last is too shallow to be called.
SAMPLES = {
    "ada-n": ("ada", "normal", 24),
    "ada-t": ("ada", "tumour", 24),
    "bo-n": ("bo", "normal", 24),
    "bo-t": ("bo", "tumour", 24),
    "cy-n": ("cy", "normal", 24),
    "cy-t": ("cy", "tumour", 4),
}
INHERITED = {"ada": [("chr1", 700)], "bo": [("chr2", 900)], "cy": [("chr1", 1100)]}
SOMATIC = {"ada": [("chr1", 1500), ("chr2", 2000)], "bo": [("chr2", 1200)], "cy": [("chr2", 1700)]}
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def with_variants(genome, variants):
    bases = {name: list(sequence) for name, sequence in genome.items()}
    for contig, position in variants:
        bases[contig][position - 1] = bases[contig][position - 1].translate(COMPLEMENT)
    return ["".join(sequence) for sequence in bases.values()]


def write_lane(name, contigs, depth, chance):
    with open(DATA / f"{name}.r1.fq", "w") as left, open(DATA / f"{name}.r2.fq", "w") as right:
        for number in range(len(contigs) * LENGTH * depth // (2 * READ)):
            start = chance.randrange(LENGTH - FRAGMENT)
            fragment = contigs[number % len(contigs)][start : start + FRAGMENT]
            left.write(f"@{name}.{number}\n{fragment[:READ]}\n+\n{'I' * READ}\n")
            right.write(f"@{name}.{number}\n{fragment[::-1][:READ].translate(COMPLEMENT)}\n+\n{'I' * READ}\n")


def main():
    chance = random.Random(1)
    genome = {name: "".join(chance.choices("ACGT", k=LENGTH)) for name in ("chr1", "chr2")}
    DATA.mkdir(exist_ok=True)
    (DATA / "genome.fa").write_text("".join(f">{name}\n{sequence}\n" for name, sequence in genome.items()))
    (DATA / "contigs.txt").write_text("".join(f"{name}\n" for name in genome))
    sheet = ["sample,lane,patient,tissue,r1,r2\n"]
    for sample, (patient, tissue, depth) in SAMPLES.items():
        contigs = with_variants(genome, INHERITED[patient] + (SOMATIC[patient] if tissue == "tumour" else []))
        for lane in ("L1", "L2"):
            write_lane(name := f"{sample}.{lane}", contigs, depth // 2, chance)
            sheet.append(f"{sample},{lane},{patient},{tissue},{name}.r1.fq,{name}.r2.fq\n")
    (DATA / "lanes.csv").write_text("".join(sheet))


if __name__ == "__main__":
    main()
