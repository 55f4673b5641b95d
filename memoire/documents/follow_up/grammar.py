"""The small words that the rules read a question by, in French and English, folded."""

from memoire.search.terms import STOP_WORDS


def listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = listed(
    """the a an my our your le la l les un une mon ma mes notre nos votre vos des du au aux"""
)
PREPOSITIONS = listed(
    """about after at before between by during for from in into of on over per to under with within
    without outside near via apres au aux avant avec chez d dans de depuis des du durant en entre
    hors par pendant pour sans sous sur vers"""
)
"""Without "a", which is a preposition in French only."""
POSSESSIVES = listed("its their his her son sa ses leur leurs")
OF = listed("of de d du des")
CONDITIONS = listed("after before during with without apres avant avec durant pendant sans")
ASKING = listed(
    """what whats which who whom whose when where why how quel quelle quels quelles qui que qu quoi
    quand ou comment combien pourquoi lequel laquelle"""
)
SUBJECTS = listed("i im we you he she they it je j tu il elle nous vous ils elles c ca cela")
BE = listed("is are was were be been s isn aren est sont etait sera seront etre")
MODALS = listed(
    """can could may must should will would shall cannot puis peux peut peuvent pouvez pouvons
    pourrais dois doit doivent devez devons faut veux voudrais vais"""
)
AUXILIARIES = BE | MODALS | listed("am do does did has have had ai as avons avez ont suis")
VERBS = listed(
    """get gets got take takes need needs cost costs work works apply applies include includes come
    comes last lasts weigh weighs open opens close closes start starts offer offers give gives
    make makes use go goes tell know explain describe want like learn happen happens mean means
    cause causes cover covers allow allows pay spend claim receive keep find say says become see
    allowed covered included reimbursed refunded paid entitled available possible required needed
    coute coutent dure durent pese ouvre ouvrent ferme ferment commence fonctionne marche inclut
    comprend offre propose prend prendre faire fait avoir obtenir savoir connaitre parle parlez dis
    dites explique donne aimerais payer depenser rembourse remboursee rembourses remboursees droit
    autorise autorisee autorises autorisees inclus incluse compris disponible obligatoire passe
    applique contient vaut beneficie recoit recoivent touche eleve safe gratuit gratuite
    refundable remboursable compatible mandatory eligible ouvert ouverte"""
)
"""Frequent verbs and participles: what a question says of its topic, and never the topic."""
ATTRIBUTES = listed(
    """price prices cost costs fee fees rate rates limit limits cap ceiling maximum max minimum
    amount allowance budget deadline duration length size weight number hours days weeks months
    time times policy rule rules type types kind kinds difference differences history warranty dose
    dosage prix cout tarif tarifs plafond plafonds limite montant delai duree taille poids nombre
    horaire horaires heure heures jours semaines mois temps politique regle regles garantie
    posologie indemnite effects effets symptoms symptomes conditions requirements"""
)
"""What is asked about a thing, as opposed to the thing."""
GENERIC = listed(
    """one ones product model plan option item thing offer service drug medicine produit modele
    forfait offre formule medicament article appareil abonnement"""
)
"""Words that say what sort of thing a name is, and no more."""
FILLERS = listed(
    """many long often far please also else really exactly still ever now one ones some main
    different best instead per within without outside near via under during between may shall
    cannot whats im apres avant depuis durant entre hors pendant sous vers encore vraiment
    exactement aussi meme same cet ci"""
)
SMALL = STOP_WORDS | DETERMINERS | PREPOSITIONS | ASKING | SUBJECTS | AUXILIARIES | FILLERS

COURTESIES = listed(
    """hello hi hey hiya morning afternoon evening night thanks thank thx ty cheers bye goodbye ok
    okay great perfect good fine nice cool super awesome excellent wonderful brilliant understood
    noted alright right sure yes yeah yep no nope sorry please welcome interesting wow oh ah hmm
    helpful clear appreciate appreciated see got sense
    bonjour bonsoir salut coucou merci remercie revoir bientot parfait genial bien bon bonne accord
    dac entendu compris note oui ouais non pardon desole desolee voila top nickel interessant clair
    utile marche va allez vas cordialement impeccable"""
)
AROUND_COURTESIES = listed(
    """a all and again are am answer answers day do for have help how i information info is it
    later lot m makes many me much really s so soon that thats the there this to too very was you
    your everyone doing au aide ai beaucoup c ca cest ces comment d de demain encore est et
    informations infos j je journee l la le les mille moi plus pour prochaine reponse reponses
    soiree ta te toi ton tous tout tres tu votre vous infiniment nuit monde"""
)
