"""What counts as a credential, and how it is kept out of all that mcpprobe writes.

No scanner is right about every text, so a value is either known or suspected to be a credential.
It is known if its name can mean nothing else, if it is a URL's password or follows `Bearer`, or if
it has a provider's exact shape. Anything else is a guess, and a guess may hide a value but never
change an answer: a listing keeps it, and in `replay` its mask stands for no other value.

`names` and `shapes` are the vocabulary. `scanner` finds credentials in any text, and `settings` in
what the user gave. `registry` remembers the latter, and `redactor` masks the texts of a recording.
"""
