"""Embeds sentences with a small BERT, and finds the nearest to a query."""

from sentence_transformers import SentenceTransformer, util
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

DOCUMENTS = ["the ship sails at dawn", "the cargo is loaded at night", "the harbour is closed in winter"]


def make_encoder(directory):
    pieces = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    pieces.pre_tokenizer = pre_tokenizers.Whitespace()
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces.train_from_iterator(DOCUMENTS, trainers.WordPieceTrainer(vocab_size=100, special_tokens=special))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=pieces, pad_token="[PAD]", unk_token="[UNK]")
    tokenizer.save_pretrained(directory)
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
    )
    BertModel(config).save_pretrained(directory)


make_encoder("encoder")
model = SentenceTransformer("./encoder", device="cuda")
corpus = model.encode(DOCUMENTS, convert_to_tensor=True)
query = model.encode("when is the cargo loaded", convert_to_tensor=True)
for hit in util.semantic_search(query, corpus, top_k=2)[0]:
    print(f"{hit['score']:.3f} {DOCUMENTS[hit['corpus_id']]}")
