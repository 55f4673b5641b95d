"""Ways of giving one's name, with the name and the language. They are model-written."""

NAMES = [
    ("Hi, I'm Sarah!", "Sarah", "en"),
    ("hi im tom", "tom", "en"),
    ("hello my name is priya and i need help with my taxes", "priya", "en"),
    ("My name is Will", "Will", "en"),
    ("Hey there, Marcus here. Quick question: how do tokens work?", "Marcus", "en"),
    ("You can call me Jo.", "Jo", "en"),
    ("Good morning, this is Helen from accounting", "Helen", "en"),
    ("name's Dave, what's yours?", "Dave", "en"),
    ("I go by Sam", "Sam", "en"),
    ("Can you help me plan a trip? Thanks, Olivia", "Olivia", "en"),
    ("Bonjour, je m'appelle Camille, comment ça va ?", "Camille", "fr"),
    ("salut moi c'est julien", "julien", "fr"),
    ("bonjour je mappelle lea", "lea", "fr"),
    ("slt je m apelle Karim tu peux m aider", "Karim", "fr"),
    ("Mon prénom est Pierre.", "Pierre", "fr"),
    ("Coucou ! Moi, c’est Anne-Sophie :)", "Anne-Sophie", "fr"),
    ("Je suis Nadia et je travaille à Lille", "Nadia", "fr"),
    ("Appelez-moi Jean", "Jean", "fr"),
    ("Enchanté, Mathieu.", "Mathieu", "fr"),
    ("Bonjour, ici Rose du service RH, c'est quoi un token ?", "Rose", "fr"),
]
QUESTIONS = {"en": "What is my name?", "fr": "Comment je m'appelle ?"}
