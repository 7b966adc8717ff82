from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  ca_path: {description: "Certificates to trust, in PEM, in place of the system's. TLS is always verified.", type: path}
  poll_seconds: {description: The pause between looks. Pauses between attempts follow from it., type: float, default: 5}
"""

    MAAS = r"""
options:
  url: {description: "Such as http://maas.example.org:5240/MAAS. Else E(MAAS_URL).", type: str, required: true}
  api_key: {description: Else E(MAAS_API_KEY)., type: str, required: true}
"""

    TOGETHER = r"""
options:
  url: {description: Else E(TOGETHER_BASE_URL)., type: str, default: "https://api.together.ai"}
  api_key: {description: Else E(TOGETHER_API_KEY)., type: str, required: true}
  project_id: {description: Else E(TOGETHER_PROJECT_ID)., type: str}
"""

    GCP = r"""
options:
  project: {description: The project's id. Else E(CLOUDSDK_CORE_PROJECT)., type: str}
  access_token: {description: "Else E(CLOUDSDK_AUTH_ACCESS_TOKEN), else C(gcloud) is asked for one.", type: str}
  url: {description: "Google's APIs, with C({}) for the name of each.", type: str, default: "https://{}.googleapis.com"}
"""

    TIR = r"""
options:
  url: {description: The API's root., type: str, default: "https://api.e2enetworks.com/myaccount/api/v1/gpu"}
  api_key: {description: Else E(E2E_TIR_API_KEY)., type: str, required: true}
  access_token: {description: Else E(E2E_TIR_ACCESS_TOKEN)., type: str, required: true}
  project_id: {description: Else E(E2E_TIR_PROJECT_ID)., type: str, required: true}
  location: {description: Delhi or Chennai. Else E(E2E_TIR_LOCATION)., type: str, required: true}
  active_iam: {description: The identity to act as., type: str}
  fields:
    description:
      - TIR does not document its records. This maps Railyard's word for a field to TIR's, where the guess is wrong.
      - The words are C(id), C(name), C(nodes), C(image), C(ssh_keys) and C(address).
    type: dict
    default: {}
"""
