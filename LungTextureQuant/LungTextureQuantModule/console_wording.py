"""The library's remedies, in the keywords of the module's logic."""

from LungTextureQuantLib.core.remedies import Action, Keyword, Remedy, Wording


class ConsoleWording(Wording):
    """The logic takes the library's keywords, except where a node stands for a scan and its spacing."""

    def word_keyword(self, keyword: Keyword) -> str:
        return "expirationNode=" if keyword.name == "expiration" else super().word_keyword(keyword)

    def word_remedy(self, remedy: Remedy) -> str:
        if remedy.action is Action.GIVE_SPACING:
            verb = "Give" if remedy.starts_sentence else "give"
            return f"{verb} millimetres with the node's SetSpacing (a true 1 mm scan needs an origin other than 0)"
        return super().word_remedy(remedy)
