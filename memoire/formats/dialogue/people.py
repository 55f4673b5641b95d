"""Tell a person's name from a heading or a job title, and which side unknown names are on."""

import re
from collections.abc import Iterable
from itertools import groupby

from memoire.errors import Note
from memoire.formats.roles import listed
from memoire.shapes.fields import folded

OTHER_SIDE = {"user": "assistant", "assistant": "user"}
HEADINGS = frozenset(
    """note notes nb ps remarque attention important warning tip astuce conseil example exemple date
    subject objet sujet title titre source sources ref reference error erreur total summary resume
    conclusion status statut ticket email tel url link lien order commande address adresse phone
    telephone name nom prenom price prix amount montant product produit item article account compte
    invoice facture tracking suivi code number numero version size taille colour color couleur brand
    marque city ville country pays reason motif raison problem probleme issue details detail step
    steps etape result resultat update edit context contexte priority priorite category categorie
    type tags channel canal time heure duration duree rating message comment commentaire attachment
    delivery livraison payment paiement quantity quantite description solution option options input
    output pros cons avantages inconvenients introduction instructions from to cc de
    transcript transcription conversation chat""".split()
)
# Those who write in a ticket without being its customer, or without being anyone.
_NOT_NAMES = (HEADINGS - {"de", "to"}) | frozenset(
    """supervisor superviseur manager responsable moderator moderateur expert engineer ingenieur
    team equipe service sales billing vendor vendeur seller buyer acheteur supplier fournisseur
    partner partenaire guest invite member membre owner collaborator follower internal interne
    private prive public external externe automation automatisation automatic automatique auto
    trigger macro workflow webhook api notification event evenement log unknown inconnu anonymous
    anonyme other autre none null true false yes no oui non speaker narrator narrateur""".split()
)
_NAME = re.compile(r"[^\W\d_]+(?:(?:[-'’ ]|\. ?)[^\W\d_]+){0,3}\.?")


def is_person(word: str) -> bool:
    """By its shape, since no list holds every first name: "Léa", "Jean-Luc", "Tom B."."""
    if not 1 < len(word) <= 40 or not _NAME.fullmatch(word):
        return False
    parts = word.split()
    if parts[0][0].islower() or parts[-1][0].islower() or (word.isupper() and len(word) < 3):
        return False
    return folded(word) not in HEADINGS and _NOT_NAMES.isdisjoint(map(folded, parts))


def talk_together(turns: Iterable[str | None]) -> bool:
    """Whether names answer one another, so can't share a side. `None` is a known speaker."""
    order = [who for who, _ in groupby(turns)]
    runs = [len(list(run)) for named, run in groupby(order, key=bool) if named]
    return max(runs, default=0) > (2 if None in order else 1)


def side_notes(sides: dict[str, str]) -> list[Note]:
    """What was inferred, from each name to its role."""
    names = {role: [name for name in sides if sides[name] == role] for role in OTHER_SIDE}
    return [
        Note(f"names_as_{role}", count=len(found), names=listed(found))
        for role, found in names.items()
        if found
    ]
