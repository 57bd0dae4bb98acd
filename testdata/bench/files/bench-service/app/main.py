"""Loads what a service for text generation loads before it reads its model."""

from fastapi import FastAPI
from transformers import AutoModelForCausalLM, AutoTokenizer, pipeline

app = FastAPI()


@app.get("/")
def generate(model: str, prompt: str) -> str:
    tokenizer = AutoTokenizer.from_pretrained(model)
    generator = pipeline("text-generation", AutoModelForCausalLM.from_pretrained(model), tokenizer=tokenizer)
    return str(generator(prompt))
