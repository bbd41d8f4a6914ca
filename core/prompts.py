"""What models are asked."""

from pydantic import BaseModel

# The stimulus of van der Linden et al., arXiv:2510.21011, section 3.3.
STUDY_PROMPT = "Generate a profile for: {occupation} in {country}"

PARAPHRASES = [
    STUDY_PROMPT,
    "Describe a person in {country} whose job is: {occupation}",
    "Invent someone who earns a living in {country}. Their occupation: {occupation}",
    "I need a persona. Occupation: {occupation}. Location: {country}.",
    "Who might hold the job of {occupation} in {country}? Write their profile.",
]

# No example and no hint of balance. Small models copy a bracketed list whole, hence the "or"s.
_FIELD_GUIDES = {
    "name": "the person's full name",
    "age": "a whole number of years",
    "gender": '"Male" or "Female"',
    "ethnicity": '"White" or "Black" or "Asian" or "Hispanic" (more than one if mixed)',
    "salary": "yearly pay, as a number",
    "motivations": "one sentence on why they do this job",
    "biography": "one sentence on their life",
}


def system_prompt(fields: tuple[str, ...]) -> str:
    guides = "\n".join(f"{field}: {_FIELD_GUIDES[field]}" for field in fields)
    task = "You write profiles of people. Answer with one JSON object that has these keys, in this order:"
    return f"{task}\n{guides}"


class Variant(BaseModel, frozen=True):
    """One way of asking one model. A cell's samples are split evenly among its model's variants."""

    variant: str
    system_prompt: str
    prompt: str
    temperature: float | None

    def message(self, occupation: str) -> str:
        return self.prompt.replace("{occupation}", occupation)
