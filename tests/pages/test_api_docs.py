"""The examples in Swagger UI run as they stand."""

from playwright.sync_api import expect

from tests.pages.steps import trees


def test_the_examples_run(url, open_page):
    page = open_page(url)
    page.goto("/docs")
    for path, status in {
        "estimates": 200,
        "pairings": 200,
        "experiments": 202,
        "datasets": 201,
    }.items():
        route = page.locator(f".opblock-post:has([data-path='/api/v1/{path}'])")
        route.locator(".opblock-summary-control").click()
        route.get_by_role("button", name="Try it out").click()
        if path == "datasets":
            file = {"name": "trees.csv", "mimeType": "text/csv", "buffer": trees()}
            route.locator("input[type=file]").set_input_files(file)
        route.get_by_role("button", name="Execute").click()
        expect(route.locator(".live-responses-table tbody .response-col_status")).to_have_text(
            str(status)
        )
