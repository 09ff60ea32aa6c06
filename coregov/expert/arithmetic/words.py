"""Names and things for generated problems."""

_NAMES = """
Ada Amir Anika Basil Bea Bruno Carmen Chen Cleo Dara Dmitri Edith Elias Esme Farid Fiona Gita Goran Hana
Hugo Ida Imran Ines Jonas Juno Kaito Kofi Lars Leila Luca Mabel Malik Mei Nadia Nico Nuru Olga Omar Otis
Paloma Priya Quinn Rafael Rhea Rosa Sanjay Selma Soren Talia Tomas Uma Umar Vera Viktor Wanda Wei Ximena
Yara Yusuf Zane Zora
"""
_UNITS = """
acorns apples badges balloons beads bolts bottles buttons candles cards chestnuts coins corks crayons cups
eggs envelopes feathers figs hats jars keys kites lemons magnets marbles melons nails onions peaches pears
pebbles pencils plums postcards ribbons ropes seeds shells spoons stamps stickers tickets tiles tokens tulips
walnuts whistles
"""

NAMES = tuple(_NAMES.split())
UNITS = tuple(_UNITS.split())
