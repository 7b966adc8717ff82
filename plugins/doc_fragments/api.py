from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  ca_path:
    description: A PEM file of certificates to trust in place of the system's. TLS is always verified.
    type: path
  poll_seconds:
    description: The seconds between requests while waiting for a result. The pauses between retries scale with it.
    type: float
    default: 5
"""

    MAAS = r"""
options:
  url:
    description: MAAS's address, such as C(http://maas.example.org:5240/MAAS). By default it is E(MAAS_URL).
    type: str
    required: true
  api_key:
    description: The API key of a MAAS user. By default it is E(MAAS_API_KEY).
    type: str
    required: true
"""

    TOGETHER = r"""
options:
  url:
    description: The address of Together's API. E(TOGETHER_BASE_URL) replaces the default.
    type: str
    default: https://api.together.ai
  api_key:
    description: Your API key at Together. By default it is E(TOGETHER_API_KEY).
    type: str
    required: true
  project_id:
    description: The id of the Together project to work in. By default it is E(TOGETHER_PROJECT_ID).
    type: str
"""

    GCP = r"""
options:
  project:
    description: The id of the Google Cloud project. By default it is E(CLOUDSDK_CORE_PROJECT).
    type: str
  access_token:
    description:
      - An OAuth access token. By default it is E(CLOUDSDK_AUTH_ACCESS_TOKEN), or else C(gcloud) is asked for one.
    type: str
  url:
    description: The address of Google's APIs, with C({}) in place of each API's name.
    type: str
    default: "https://{}.googleapis.com"
"""

    TIR = r"""
options:
  url:
    description: The address of TIR's API.
    type: str
    default: https://api.e2enetworks.com/myaccount/api/v1/gpu
  api_key:
    description: Your API key at TIR. By default it is E(E2E_TIR_API_KEY).
    type: str
    required: true
  access_token:
    description: The token that goes with the API key. By default it is E(E2E_TIR_ACCESS_TOKEN).
    type: str
    required: true
  project_id:
    description: The id of the TIR project to work in. By default it is E(E2E_TIR_PROJECT_ID).
    type: str
    required: true
  location:
    description: TIR's location, C(Delhi) or C(Chennai). By default it is E(E2E_TIR_LOCATION).
    type: str
    required: true
  active_iam:
    description: The IAM id to act as, to work in another person's account.
    type: str
  fields:
    description:
      - TIR does not document its records, so Railyard guesses the names of their fields. Where a guess is wrong, map
        C(id), C(name), C(nodes), C(image), C(ssh_keys) or C(address) to TIR's name. A dot leads into a nested field.
    type: dict
    default: {}
"""
