"""Steps that several browser tests take."""

import io

from playwright.sync_api import expect
from pypdf import PdfReader


def upload_and_train(tab, path):
    tab.upload(path)
    confirm_and_train(tab)


def confirm_and_train(tab):
    tab.click("Yes, that is right")
    expect(tab.page.locator("h1")).to_have_text("Train")
    tab.click("Train models")
    expect(tab.answer).to_be_visible()


def pdf_pages(content):
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(content)).pages]
